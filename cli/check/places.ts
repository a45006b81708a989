// Ties findings about objects to the files that they came from. Live objects have no place.
import type { ServiceView } from '../../shared/api/service.ts';
import type { ObjectRef } from '../../shared/config/model.ts';
import { type Finding, type Path, problemOf } from '../../shared/config/problem.ts';
import type { Diagnostic, Place } from '../manifests/diagnostic.ts';
import { type Inventory, identityOf } from '../manifests/inventory.ts';

type Named = Omit<ObjectRef, 'uid'>;

export class Places {
  private readonly inventory: Inventory;

  constructor(inventory: Inventory) {
    this.inventory = inventory;
  }

  ofObject(object: Named, path: Path): Place | undefined {
    return this.inventory.config.get(identityOf(object))?.placeOf(path);
  }

  ofService(key: string, path: Path = ['metadata', 'name']): Place | undefined {
    return this.inventory.services.get(key)?.placeOf(path);
  }

  aboutObject(
    object: Named,
    path: Path,
    severity: Diagnostic['severity'],
    reason: Finding['reason'],
    text: string,
  ): Diagnostic {
    const { message } = problemOf({ ...object, uid: '' }, { severity: 'warning', reason, path, text });
    return { ...this.ofObject(object, path), severity, reason, message };
  }

  /** Points at the annotation or field that the text names first, if there is one. */
  aboutService(
    service: ServiceView,
    severity: Diagnostic['severity'],
    reason: string,
    text: string,
  ): Diagnostic {
    const words = text.split(/[\s,]+|\.(?=\s|$)/);
    const named = words.find(
      (word) => Object.hasOwn(service.annotations, word) || word === 'spec.loadBalancerIP',
    );
    const path = named?.startsWith('spec.') ? named.split('.') : named && ['metadata', 'annotations', named];
    const place = this.ofService(service.key, path || undefined);
    return { ...place, severity, reason, message: `Service ${service.key}: ${text}` };
  }
}
